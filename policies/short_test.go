//go:build !long

package policies_test

const seeds = 2
