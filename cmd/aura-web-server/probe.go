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
	if err := getHealth(settings.ListenURL(settings.Port) + "/health"); err != nil {
		return fmt.Errorf("%w; a probe does not see the server's flags, so give its port and TLS by PORT, AURA_TLS_CERT and AURA_TLS_KEY", err)
	}
	return nil
}

func getHealth(url string) error {
	// The certificate names the public host and not this address, and the probe sends nothing secret.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}
