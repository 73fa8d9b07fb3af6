package gg_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg"
)

func pemFile(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func TestTLS(t *testing.T) {
	serve := func(auth tls.ClientAuthType) *httptest.Server {
		server := httptest.NewUnstartedServer(stopped)
		// Up to TLS 1.2, a client hears of a missing certificate within the handshake.
		server.TLS = &tls.Config{ClientAuth: auth, MaxVersion: tls.VersionTLS12}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	open, mutual := serve(tls.NoClientCert), serve(tls.RequireAnyClientCert)
	plain := httptest.NewServer(stopped)
	defer plain.Close()
	cert := pemFile(t, "CERTIFICATE", open.Certificate().Raw)
	key := pemFile(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(open.TLS.Certificates[0].PrivateKey)))

	for name, c := range map[string]struct {
		gg.Options
		refusal string
	}{
		"verified by default":   {gg.Options{URL: open.URL}, "as the CA file"},
		"CA file":               {gg.Options{URL: open.URL, CAFile: cert}, ""},
		"unverified":            {gg.Options{URL: open.URL, SkipTLSVerify: true}, ""},
		"no client certificate": {gg.Options{URL: mutual.URL, CAFile: cert}, "remote error"},
		"client certificate":    {gg.Options{URL: mutual.URL, CAFile: cert, CertFile: cert, KeyFile: key}, ""},
		"not a TLS port":        {gg.Options{URL: strings.Replace(plain.URL, "http", "https", 1)}, "does not speak TLS"},
	} {
		_, err := connect(t, c.Options).Status(t.Context(), insr)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) || gg.IsTransient(err) {
			t.Errorf("%s: passing %v: %v", name, gg.IsTransient(err), err)
		}
	}
}
