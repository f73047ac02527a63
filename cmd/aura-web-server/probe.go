package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/aura-gateway/aura/internal/config"
)

// probe is the container image's health check, since the image has no shell or curl.
func probe(args []string) error {
	// The server's own flags may hold what lets it listen widely, and a probe listens on nothing.
	settings, err := config.LoadSettings(append(args, "--allow-unauthenticated"), true)
	if err != nil {
		return err
	}
	// The certificate names the public host and not this address, and the probe sends nothing secret.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(settings.ListenURL(settings.Port) + "/health")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/health answered %s", response.Status)
	}
	return nil
}
