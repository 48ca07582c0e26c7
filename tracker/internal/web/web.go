// Package web owns what the tracker's three APIs have in common: routes, parameters, errors and replies.
package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
)

// A Route is a pattern of [http.ServeMux] with its handler.
type Route struct {
	Pattern string
	Handler http.HandlerFunc
}

// A requestError is a mistake of the client's, with the status that says so.
type requestError struct {
	error
	status int
}

// BadRequest is the error for parameters that make no sense.
func BadRequest(format string, args ...any) error {
	return requestError{fmt.Errorf(format, args...), http.StatusBadRequest}
}

// NotFound is the error for a name that nothing has.
func NotFound(format string, args ...any) error {
	return requestError{fmt.Errorf(format, args...), http.StatusNotFound}
}

// Status gives the HTTP status of an error of BadRequest or NotFound, and otherwise the one given.
func Status(err error, otherwise int) int {
	if mistake, ok := errors.AsType[requestError](err); ok {
		return mistake.status
	}
	return otherwise
}

// Int reads a parameter that is a whole number, and gives otherwise if it is missing.
func Int(r *http.Request, name string, otherwise, least, most int) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, BadRequest("%s is %q; write a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

// A File is a reply that is to be saved, and not shown.
type File struct {
	Name string
	Data []byte
}

// Reply sends a File as it is, and any other value as JSON.
func Reply(w http.ResponseWriter, status int, value any) {
	file, download := value.(File)
	if download {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	} else {
		data, err := json.Marshal(value)
		if err != nil {
			http.Error(w, "the reply cannot be encoded: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		file.Data = append(data, '\n')
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(file.Data) // the client has gone
}
