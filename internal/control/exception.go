package control

import (
	"time"

	"github.com/egret-stream/egret/internal/record"
)

// GetExceptions lists what has gone wrong lately, newest first.
const GetExceptions Call[struct{}, []Exception] = "/api/v1/read/exceptions"

// An Exception is an error, and how often it or others like it have happened in one place. Its texts are the latest's.
type Exception struct {
	Kind      ExceptionKind `json:"kind"`
	Component string        `json:"component"` // empty, like Instance, unless the user's code failed
	Instance  string        `json:"instance"`
	Container int           `json:"container"` // 0 if it is no one container's
	Node      string        `json:"node"`

	Message  string `json:"message"`
	Stack    string `json:"stack,omitempty"`
	Position string `json:"position,omitempty"` // in the source, of the tuple at hand

	Count uint64    `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// An ExceptionKind says what came of an error.
type ExceptionKind string

// The kinds of exception.
const (
	Failure    ExceptionKind = "failure" // the topology restored, or failed for good
	Retried    ExceptionKind = "retried"
	DeadLetter ExceptionKind = "dead_letter"
)

// ExceptionOf describes one failure.
func ExceptionOf(f *record.Failure) Exception {
	e := Exception{
		Kind: Failure, Component: f.Component, Instance: f.Instance, Container: f.Container,
		Message: f.Message, Stack: f.Stack, Position: f.Position, Count: 1, First: f.Time, Last: f.Time,
	}
	if f.Exit != "" {
		e.Message += " (" + f.Exit + ")"
	}
	return e
}
