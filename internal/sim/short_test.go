//go:build !long

package sim

const propertySeeds = 24
