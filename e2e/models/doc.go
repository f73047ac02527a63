// Package models runs the gateway against real llama.cpp and Ollama, which serve testkit/tinymodel with
// a small window. Its tests need the build tag "models" and those two programs: run make test-models.
package models
