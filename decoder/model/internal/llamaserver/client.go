package llamaserver

// Every request fails closed: anything but a 200 with JSON of the expected
// shape, within the time and size limits, is an error.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
)

// maxReplyBytes is five times a full row of the largest vocabulary in use.
const maxReplyBytes = 128 << 20

type client struct {
	base   *url.URL
	apiKey string
	http   *http.Client
}

func newClient(address, apiKey string, timeout time.Duration) (*client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address may hold a password, so it is not repeated.
		return nil, fmt.Errorf("%w: the address of a llama-server looks like http://127.0.0.1:8080", fault.ErrOptions)
	}
	// People paste the base URL of the OpenAI-compatible API.
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v1")
	return &client{base, apiKey, &http.Client{
		Timeout: timeout,
		// An idle connection ties up one of the server's few threads.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (c *client) failed(path, format string, args ...any) error {
	return fmt.Errorf("%w: llama-server at %s: /%s: %w", fault.ErrBackend, c.base.Host, path, fmt.Errorf(format, args...))
}

// call posts request as JSON, or gets path if request is nil.
func (c *client) call(ctx context.Context, path string, request, reply any) error {
	status, body, err := c.exchange(ctx, path, request)
	var transport *url.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &transport):
		return c.failed(path, "%w", transport.Err)
	case err != nil:
		return c.failed(path, "%w", err)
	case len(body) > maxReplyBytes:
		return c.failed(path, "the reply has more than %d bytes", maxReplyBytes)
	case status != http.StatusOK:
		return c.refusal(path, status, body)
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return c.failed(path, "odd reply: %w", err)
	}
	return nil
}

func (c *client) exchange(ctx context.Context, path string, request any) (status int, body []byte, err error) {
	method := http.MethodGet
	if request != nil {
		method = http.MethodPost
		if body, err = json.Marshal(request); err != nil {
			return 0, nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.apiKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.apiKey)
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	return reply.StatusCode, body, err
}

func (c *client) refusal(path string, status int, body []byte) error {
	var reply struct {
		Error struct{ Message, Type string }
	}
	if json.Unmarshal(body, &reply) != nil || reply.Error.Message == "" {
		return c.failed(path, "status %d; is this a llama-server?", status)
	}
	message := reply.Error.Message
	switch {
	case reply.Error.Type == "exceed_context_size_error":
		return fmt.Errorf("%w: %.300q", fault.ErrTooLong, message)
	case path == templatePath && (status == http.StatusBadRequest || status == http.StatusInternalServerError):
		return fmt.Errorf("%w: %.300q", fault.ErrTemplate, message)
	}
	return c.failed(path, "status %d: %.300q", status, message)
}
