// Package peers tests remote agents and peers as tools, through the built binary.
package peers
