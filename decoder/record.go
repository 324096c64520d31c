// A record commits to one decision without revealing it. Whoever has the step
// can make the record again and compare.

package decoder

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// Audit asks for a Record of each step.
type Audit struct {
	// Key, if set, turns the digests into HMACs, which only its holders can check.
	Key []byte
	// Tokens puts token ids into the records, which then reveal the output.
	Tokens bool
}

const recordVersion = 1

// Record describes one decision. It holds no prompt or text, so it can be logged.
type Record struct {
	Version     int    `json:"version"`
	PolicyID    string `json:"policy_id"`
	TokenizerID string `json:"tokenizer_id"`
	RequestID   string `json:"request_id"`
	// LogitsID is empty where the model was skipped.
	LogitsID string `json:"logits_id,omitempty"`
	Position int    `json:"position"`
	// Partial says that the row was: Size is then a lower bound.
	Partial bool `json:"partial,omitempty"`
	// Size, MaskedMin and MaskedMax are as in Decision.
	Size      int     `json:"support_size"`
	MaskedMin float64 `json:"masked_min"`
	MaskedMax float64 `json:"masked_max"`
	// TokenDigest is salted with the row, so trying every id does not reveal it.
	TokenDigest string `json:"token_digest"`
	// Token is set under Audit.Tokens.
	Token *int32 `json:"token,omitempty"`
	// Stops says that the output ended with this step.
	Stops bool `json:"stops"`
}

func (a Audit) record(policyID string, s *Step, d Decision, stops bool) Record {
	fingerprint := s.Row.fingerprint()
	r := Record{
		Version: recordVersion, PolicyID: policyID, TokenizerID: s.Policy.Tokenizer, RequestID: s.RequestID, Position: s.Position,
		Partial: s.Row.IDs != nil, Size: d.Size, MaskedMin: d.MaskedMin, MaskedMax: d.MaskedMax, Stops: stops,
		TokenDigest: digestID("token", a.Key, fingerprint, policyID, s.RequestID,
			strconv.Itoa(s.Position), strconv.Itoa(int(d.Token)), strconv.FormatBool(stops)),
	}
	if !s.Row.empty() {
		r.LogitsID = logitsID(a.Key, fingerprint)
	}
	if a.Tokens {
		r.Token = &d.Token
	}
	return r
}

// Verify decides the step again and holds the record against the outcome. The
// key is that of the Audit. The first field that differs is a *FieldError.
func (r Record) Verify(s Step, key []byte) error {
	if r.Version != recordVersion {
		return &FieldError{ErrMismatch, "version", fmt.Sprintf("this release verifies version %d, not %d", recordVersion, r.Version)}
	}
	id, err := s.Policy.ID()
	if err != nil {
		return err
	}
	if bound := s.Policy.canonical().MaxTokens; r.Position < 0 || r.Position >= bound {
		return &FieldError{ErrMismatch, "position", fmt.Sprintf("%d is past the policy's bound of %d tokens", r.Position, bound)}
	}
	// A wrong input may well make the step fail, so name it first.
	audit := Audit{Key: key, Tokens: r.Token != nil}
	want := audit.record(id, &s, Decision{}, r.Stops)
	if err := cmp.Or(
		same("tokenizer_id", r.TokenizerID, want.TokenizerID),
		same("policy_id", r.PolicyID, want.PolicyID),
		same("request_id", r.RequestID, want.RequestID),
		same("position", r.Position, want.Position),
		same("logits_id", r.LogitsID, want.LogitsID),
		same("partial", r.Partial, want.Partial),
	); err != nil {
		return err
	}
	d, err := s.Decide(0)
	if err != nil {
		return err
	}
	if r.Token != nil && *r.Token != d.Token {
		return same("token", *r.Token, d.Token)
	}
	return cmp.Or(
		same("support_size", r.Size, d.Size),
		sameMass("masked_min", r.MaskedMin, d.MaskedMin),
		sameMass("masked_max", r.MaskedMax, d.MaskedMax),
		same("token_digest", r.TokenDigest, audit.record(id, &s, d, r.Stops).TokenDigest),
	)
}

func same[T comparable](field string, recorded, actual T) error {
	if recorded == actual {
		return nil
	}
	return &FieldError{ErrMismatch, field, fmt.Sprintf("the record has %#v, the step %#v", recorded, actual)}
}

// sameMass allows for math.Exp, whose last bit differs between processors. It
// sums the mass of a partial row, and plays no part in the choice.
func sameMass(field string, recorded, actual float64) error {
	if math.Abs(recorded-actual) <= 1e-9 {
		return nil
	}
	return same(field, recorded, actual)
}
