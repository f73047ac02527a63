package card

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
)

// Document is a card as JSON, with 0.3's fields beside 1.0's, and its entity tag.
func (b *Builder) Document(ctx context.Context, spec Spec) (document []byte, etag string, err error) {
	card := b.Card(spec)
	fields, err := inBothVersions(card)
	if err != nil {
		return nil, "", err
	}
	if document, err = json.Marshal(fields); err != nil || b.Signer == nil {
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
	if fields["signatures"], err = b.Signer.sign(ctx, etag, fields, withoutEmpty(current)); err != nil {
		return nil, "", err
	}
	document, err = json.Marshal(fields)
	return document, etag, err
}

// inBothVersions does what the SDK's own two-version card would, if that spelled 1.0's security
// schemes as 1.0 does.
func inBothVersions(card *a2a.AgentCard) (map[string]any, error) {
	fields, currentErr := fieldsOf(card)
	legacy, legacyErr := fieldsOf(a2av0.FromV1AgentCard(card))
	if err := errors.Join(currentErr, legacyErr); err != nil {
		return nil, err
	}
	fields["url"] = card.SupportedInterfaces[legacyInterface].URL
	fields["preferredTransport"] = a2a.TransportProtocolJSONRPC
	fields["protocolVersion"] = "0.3.0"
	if schemes, secured := fields["securitySchemes"].(map[string]any); secured {
		fields["security"] = legacy["security"]
		for name, scheme := range legacy["securitySchemes"].(map[string]any) {
			maps.Copy(schemes[name].(map[string]any), scheme.(map[string]any))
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
			if value[name] = withoutEmpty(member); value[name] == nil {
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
		if value = slices.DeleteFunc(value, func(element any) bool { return element == nil }); len(value) > 0 {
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
