package testkit

import (
	"io"
	"net"
	"net/http"
	"testing"
)

// Listen opens a free loopback port until the test ends.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	OK(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// A Response is an HTTP response that has been read to its end.
type Response struct {
	Code   int
	Header http.Header
	Body   string
}

// Send makes a request, and reads the whole response.
func Send(client *http.Client, request *http.Request) (Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(body)}, err
}

// Get is [Send] for a plain GET.
func Get(url string) (Response, error) {
	return Send(&http.Client{Timeout: Patience}, Must(http.NewRequest(http.MethodGet, url, nil)))
}
