package card

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Document is a card as JSON, with 0.3's fields beside 1.0's, and its entity tag.
func (b *Builder) Document(ctx context.Context, spec Spec) (document []byte, etag string, err error) {
	card := b.Card(spec)
	fields, err := inBothVersions(card)
	if err != nil {
		return nil, "", err
	}
	document, err = json.Marshal(fields)
	if err != nil || b.Signer == nil {
		return document, fmt.Sprintf(`"%.16x"`, sha256.Sum256(document)), err
	}
	// Weak, because each replica's signature of one card may differ.
	etag = fmt.Sprintf(`W/"%.16x"`, sha256.Sum256(append(document, b.Signer.keyID...)))
	// The Go SDK verifies the document as it is served. The JavaScript SDK first drops 0.3's fields and
	// empty values.
	current, err := fieldsOf(card)
	if err != nil {
		return nil, "", err
	}
	fields["signatures"], err = b.Signer.sign(ctx, etag, fields, withoutEmpty(current))
	if err != nil {
		return nil, "", err
	}
	document, err = json.Marshal(fields)
	return document, etag, err
}

// inBothVersions does what the SDK's own two-version card would, if that spelled 1.0's security
// schemes as 1.0 does.
func inBothVersions(card *a2a.AgentCard) (map[string]any, error) {
	fields, err := fieldsOf(card)
	if err != nil {
		return nil, err
	}
	fields["url"] = card.SupportedInterfaces[legacyInterface].URL
	fields["preferredTransport"] = a2a.TransportProtocolJSONRPC
	fields["protocolVersion"] = "0.3.0"
	if len(card.SecuritySchemes) == 0 {
		return fields, nil
	}
	fields["security"] = []a2a.SecurityRequirements(card.SecurityRequirements)
	for name, scheme := range card.SecuritySchemes {
		flat := fields["securitySchemes"].(map[string]any)[string(name)].(map[string]any)
		switch scheme := scheme.(type) {
		case a2a.HTTPAuthSecurityScheme:
			flat["type"], flat["scheme"] = "http", scheme.Scheme
		case a2a.APIKeySecurityScheme:
			flat["type"], flat["in"], flat["name"] = "apiKey", scheme.Location, scheme.Name
		case a2a.OpenIDConnectSecurityScheme:
			flat["type"], flat["openIdConnectUrl"] = "openIdConnect", scheme.OpenIDConnectURL
		}
	}
	return fields, nil
}

func fieldsOf(card any) (fields map[string]any, err error) {
	document, err := json.Marshal(card)
	if err == nil {
		err = json.Unmarshal(document, &fields)
	}
	return fields, err
}

// withoutEmpty drops empty strings, arrays and objects at any depth. It returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withoutEmpty(member)
			if value[name] == nil {
				delete(value, name)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		for i := range value {
			value[i] = withoutEmpty(value[i])
		}
		value = slices.DeleteFunc(value, func(element any) bool { return element == nil })
		if len(value) > 0 {
			return value
		}
		return nil
	case string:
		if value == "" {
			return nil
		}
	}
	return value
}
