package nomad

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// A right is what a request needs of its token, in the words of an ACL policy.
type right string

const (
	readJob        right = `the capability "read-job"`
	submitJob      right = `the capability "submit-job"`
	allocLifecycle right = `the capability "alloc-lifecycle"`
	readFiles      right = `the capability "read-fs"`
	readNodes      right = `node { policy = "read" }`
	anyToken       right = "to be valid"
)

func onVariable(capability, path string) right {
	return right(fmt.Sprintf("%q on the variables %q", capability, path))
}

// denied words a 403, which Nomad gives alike for a missing right and for a token that it does not know.
func (s *Scheduler) denied(needed right, refusal error) error {
	if needed != readNodes && needed != anyToken {
		needed += right(fmt.Sprintf(" in the namespace %q", s.config.Namespace))
	}
	cause := "the token needs " + string(needed)
	switch {
	case s.config.Credentials.Token == "":
		cause = "there is no token, and it needs " + string(needed)
	case says(refusal, "token not found"), says(refusal, "token expired"):
		cause = "the token is unknown or has expired"
	}
	return fmt.Errorf("%w by Nomad at %s: %s", scheduler.ErrDenied, s.address, cause)
}

// Master returns a scheduler with the credentials that a master gets from this one's submissions.
func (s *Scheduler) Master() (*Scheduler, error) {
	config := s.config
	config.Credentials = config.Credentials.ForMaster()
	master, err := New(config)
	if err != nil {
		return nil, err
	}
	master.timeout = s.timeout
	return master, nil
}

// CheckMaster fails if a master could not read and resize its job. It changes nothing.
func (s *Scheduler) CheckMaster(ctx context.Context) error {
	master, err := s.Master()
	if err != nil {
		return err
	}
	defer master.Close()
	if err = master.CheckResize(ctx); errors.Is(err, scheduler.ErrDenied) {
		return fmt.Errorf("its master would be refused: %w; %s", err, makeMasterToken)
	}
	return err
}

// CheckResize fails unless this scheduler may read nodes, and read and change jobs. It changes nothing.
func (s *Scheduler) CheckResize(ctx context.Context) error {
	job := s.newJob(scheduler.Job{Name: "egret~check", Command: "/bin/true"})
	if _, err := s.fetch(ctx, *job.ID); err != nil {
		return err
	}
	if err := s.plan(ctx, job, nil); err != nil {
		return err
	}
	_, err := s.nodeStubs(ctx)
	return err
}

// A Token is what Nomad says about a client's token.
type Token struct {
	Management bool      // it may do anything
	Expires    time.Time // zero if it never does
}

// Token describes this scheduler's token. It gives nil if the cluster has no ACLs.
func (s *Scheduler) Token(ctx context.Context) (*Token, error) {
	self, err := get(ctx, s, anyToken, s.client.ACLTokens().Self)
	switch {
	case says(err, "ACL support disabled"), err == nil && self.AccessorID == "acls-disabled":
		return nil, nil
	case says(err, "token not found"):
		return nil, s.denied(anyToken, err)
	case err != nil:
		return nil, err
	}
	token := &Token{Management: self.Type == "management"}
	if self.ExpirationTime != nil {
		token.Expires = *self.ExpirationTime
	}
	return token, nil
}
