package card

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"
)

const cachedSignatures = 1024

// Signer signs cards with one key, whose id is its RFC 7638 thumbprint.
type Signer struct {
	keyID  string
	signer *a2acrypto.Signer
	// Cards are public, so without a cache anyone could make the server sign all day.
	signatures *lru.Cache[string, []*a2a.AgentCardSignature]
}

// LoadSigner reads a PKCS #8 private key in PEM form.
func LoadSigner(path string) (*Signer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "PRIVATE KEY" {
		return nil, fmt.Errorf("%s is not an unencrypted PKCS #8 key; convert it with openssl pkcs8 -topk8 -nocrypt", path)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	key, canSign := parsed.(crypto.Signer)
	if !canSign {
		return nil, fmt.Errorf("%s holds a key that cannot sign", path)
	}
	thumbprint, thumbprintErr := (&jose.JSONWebKey{Key: key.Public()}).Thumbprint(crypto.SHA256)
	s := &Signer{keyID: base64.RawURLEncoding.EncodeToString(thumbprint)}
	var signerErr error
	s.signer, signerErr = a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: key, KeyID: s.keyID})
	s.signatures, err = lru.New[string, []*a2a.AgentCardSignature](cachedSignatures)
	return s, errors.Join(thumbprintErr, signerErr, err)
}

// sign signs each form of one card, since verifiers disagree on which is the signed one.
func (s *Signer) sign(ctx context.Context, etag string, forms ...any) ([]*a2a.AgentCardSignature, error) {
	if signatures, ok := s.signatures.Get(etag); ok {
		return signatures, nil
	}
	var signatures []*a2a.AgentCardSignature
	for _, form := range forms {
		document, err := json.Marshal(form)
		if err != nil {
			return nil, err
		}
		signature, err := s.signer.Sign(ctx, document)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	s.signatures.Add(etag, signatures)
	return signatures, nil
}
