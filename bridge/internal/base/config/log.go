package config

import (
	"io"
	"log/slog"
)

// Logger returns the log that EBRGATE_LOG_LEVEL and EBRGATE_LOG_FORMAT ask for.
func (e Env) Logger(w io.Writer) (*slog.Logger, error) {
	r := &reader{}
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	options := &slog.HandlerOptions{Level: levels[read(r, e.vars.LogLevel, oneOf("debug", "info", "warn", "error"))]}
	if read(r, e.vars.LogFormat, oneOf("text", "json")) == "json" {
		return slog.New(slog.NewJSONHandler(w, options)), r.err()
	}
	return slog.New(slog.NewTextHandler(w, options)), r.err()
}
