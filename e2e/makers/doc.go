// Package makers checks the project against the model makers' own SDKs: the models that its examples
// name, and the requests that it writes by hand.
package makers
