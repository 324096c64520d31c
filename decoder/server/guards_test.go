package server_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/decoder/server"
	"github.com/tokenjig/tokenjig/grammar"
)

// serve runs Serve on loopback. The channel gets its result, after stop.
func serve(t *testing.T, m decoder.ChatModel, opts server.Options) (s site, stop func(), ended chan error) {
	t.Helper()
	listener := must(server.Listen("127.0.0.1:0", opts))
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	ended = make(chan error, 1)
	go func() { ended <- must(server.New(m, opts)).Serve(ctx, listener) }()
	return siteAt("http://" + listener.Addr().String()), stop, ended
}

func streamInBackground(ctx context.Context, s site, body string) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := s.stream(ctx, body, nil)
		done <- err
	}()
	return done
}

func TestFailureIsNeverACleanFinish(t *testing.T) {
	s := start(t, parrot{before: func(_ context.Context, written int) error {
		return map[bool]error{true: errors.New("out of coal")}[written == len(twoCalls)-18]
	}}, server.Options{})
	got, err := s.stream(t.Context(), ask(twoCalls, tools), nil)
	assert.ErrorContains(t, err, "out of coal")
	assert.Empty(t, got.Choices[0].FinishReason)
	assert.Equal(t, []string{`add{"n":3}`}, calls(got.Choices[0]), "the call that was cut off never began")

	_, text := s.post(t, ask(twoCalls, tools+`,"stream":true`))
	assert.Contains(t, text, `data: {"error":{"code":"model_failed"`)
	assert.NotContains(t, text, "[DONE]")

	_, err = s.complete(t.Context(), ask(twoCalls, tools))
	assert.Equal(t, http.StatusBadGateway, refusal(t, err).StatusCode)
}

func TestBusyUntilADisconnectCancelsTheModel(t *testing.T) {
	stall := newStall(2)
	s := start(t, parrot{before: stall.before}, server.Options{MaxConcurrent: 1})
	ctx, disconnect := context.WithCancel(t.Context())
	defer disconnect()
	done := streamInBackground(ctx, s, ask("abcd", ""))
	<-stall.reached

	_, err := s.complete(t.Context(), ask("a", ""))
	assert.Equal(t, http.StatusTooManyRequests, refusal(t, err).StatusCode)
	assert.NotEmpty(t, refusal(t, err).Response.Header.Get("Retry-After"))
	status, _ := s.send(t, http.MethodGet, "/healthz", "")
	assert.Equal(t, http.StatusOK, status)

	disconnect()
	<-stall.cancelled
	assert.ErrorIs(t, <-done, context.Canceled)
	assert.Eventually(t, func() bool {
		_, err := s.complete(t.Context(), ask("a", ""))
		return err == nil
	}, time.Minute, time.Millisecond)
}

func TestTimeAndSizeLimits(t *testing.T) {
	s := start(t, parrot{before: newStall(0).before}, server.Options{Timeout: 200 * time.Millisecond, MaxBodyBytes: 200})
	_, err := s.complete(t.Context(), ask("a", ""))
	assert.Equal(t, http.StatusGatewayTimeout, refusal(t, err).StatusCode)
	_, err = s.complete(t.Context(), ask(strings.Repeat("a", 200), ""))
	assert.Equal(t, http.StatusRequestEntityTooLarge, refusal(t, err).StatusCode)

	slow := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	defer slow.Close()
	must(slow.Write([]byte("POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")))
	line := make([]byte, len("HTTP/1.1 408"))
	must(slow.Read(line))
	assert.Equal(t, "HTTP/1.1 408", string(line))
}

func TestShutdown(t *testing.T) {
	t.Run("lets a completion finish", func(t *testing.T) {
		stall, log := newStall(2), &lockedBuffer{}
		s, stop, ended := serve(t, parrot{before: stall.before}, server.Options{Log: slog.New(slog.NewJSONHandler(log, nil))})
		done := streamInBackground(t.Context(), s, ask("abcd", ""))
		<-stall.reached
		stop()
		require.Eventually(t, func() bool { return strings.Contains(log.String(), "shutting down") }, time.Minute, time.Millisecond)
		close(stall.release)
		assert.NoError(t, <-done)
		assert.NoError(t, <-ended)
	})
	t.Run("says that it cut one off", func(t *testing.T) {
		stall := newStall(2)
		s, stop, ended := serve(t, parrot{before: stall.before}, server.Options{Grace: time.Millisecond})
		done := streamInBackground(t.Context(), s, ask("abcd", ""))
		<-stall.reached
		stop()
		assert.ErrorContains(t, <-done, "shutting_down")
		assert.NoError(t, <-ended)
	})
}

func TestAPIKey(t *testing.T) {
	s, _, _ := serve(t, parrot{}, server.Options{APIKey: "sesame"})
	_, err := s.complete(t.Context(), ask("a", ""))
	assert.Equal(t, "invalid_api_key", refusal(t, err).Code)
	_, err = s.complete(t.Context(), ask("a", ""), option.WithAPIKey("sesame"))
	assert.NoError(t, err)
	for path, want := range map[string]int{"/healthz": 200, "/metrics": 401, "/v1/models": 401, "/nowhere": 401} {
		status, _ := s.send(t, http.MethodGet, path, "")
		assert.Equal(t, want, status, path)
	}
}

// exposed is a loopback listener that claims to be on every interface.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestWithoutAKeyOnlyLocalCallers(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := server.Listen(address, server.Options{})
		assert.ErrorIs(t, err, server.ErrOptions, address)
	}
	listener := exposed{must(server.Listen("127.0.0.1:0", server.Options{}))}
	assert.ErrorIs(t, must(server.New(parrot{}, server.Options{})).Serve(t.Context(), listener), server.ErrOptions)

	s, _, _ := serve(t, parrot{}, server.Options{})
	for header, want := range map[[2]string]int{
		{"Host", "localhost:1"}: 200, {"Host", "[::1]:1"}: 200,
		{"Host", "page.example"}: 403, {"Origin", "https://page.example"}: 403, {"Sec-Fetch-Site", "cross-site"}: 403,
	} {
		status, _ := s.post(t, ask("a", ""), header[:]...)
		assert.Equal(t, want, status, header)
	}
}

func TestBadOptions(t *testing.T) {
	for _, opts := range []server.Options{
		{Timeout: -1},
		{Policy: decoder.Policy{Model: "another"}},
		{Policy: decoder.Policy{Grammar: "one"}},
		{Schema: grammar.Options{MaxWhitespace: -1}},
	} {
		_, err := server.New(parrot{}, opts)
		assert.ErrorIs(t, err, server.ErrOptions, opts)
	}
}

func TestModelsAndRoutes(t *testing.T) {
	s := start(t, model.NewStandIn(bytewise, nil), server.Options{})
	listed := must(s.client.Models.List(t.Context())).Data[0]
	assert.Contains(t, listed.RawJSON(), "stand-in with no knowledge")
	assert.Equal(t, listed.ID, must(s.client.Models.Get(t.Context(), listed.ID)).ID)
	_, err := s.client.Models.Get(t.Context(), "another")
	assert.Equal(t, "model_not_found", refusal(t, err).Code)
	for path, want := range map[string]int{"/v1/chat/completions": 405, "/chat/completions": 404} {
		status, text := s.send(t, http.MethodGet, path, "")
		assert.Equal(t, want, status)
		assert.Contains(t, text, `{"error":`)
	}
}

func TestLogsAndMetricsHoldNoText(t *testing.T) {
	log := &lockedBuffer{}
	s := start(t, parrot{before: func(_ context.Context, written int) error {
		return map[bool]error{true: errors.New("failed on secret")}[written == 80]
	}}, server.Options{Log: slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	good := must(s.complete(t.Context(), ask(hermes("secret", "{}"), `"tools":[`+tool("secret", "{}")+`]`)))
	s.post(t, ask(strings.Repeat("secret", 20), `"stream":true`))
	s.post(t, ask("", `"secret":1`))
	s.post(t, ask("", format(`{"$ref":"secret"}`)))
	s.send(t, "secret", "/secret?secret", "", "X-Request-Id", "secret")

	var metrics string
	require.Eventually(t, func() bool { // a request is counted after its reply
		_, metrics = s.send(t, http.MethodGet, "/metrics", "")
		return strings.Contains(metrics, `tokenjig_requests_total{route="unknown",status="404"} 1`)
	}, time.Minute, time.Millisecond)
	for _, want := range []string{
		`tokenjig_requests_total{route="/v1/chat/completions",status="400"} 2`, `tokenjig_errors_total{code="model_failed"} 1`,
		`tokenjig_completions_total{finish="tool_calls"} 1`, "tokenjig_tool_calls_total 1", "tokenjig_completions_in_progress 0",
	} {
		assert.Contains(t, metrics, want)
	}
	assert.Contains(t, log.String(), strings.TrimPrefix(good.ID, "chatcmpl-"))
	assert.Contains(t, log.String(), reportOf(t, good).PolicyID)
	assert.NotContains(t, log.String()+metrics, "secret")
}
