//go:build long

package sim

const propertySeeds = 1000
