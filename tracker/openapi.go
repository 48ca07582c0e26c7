package tracker

import (
	_ "embed"
	"net/http"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPIText string

func openAPI(*http.Request) (any, error) {
	var description any
	err := yaml.Unmarshal([]byte(openAPIText), &description)
	return description, err
}
