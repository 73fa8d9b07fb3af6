package gg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	profileType     = "ogg:managedProcessSettings"
	descriptionType = "ogg:configDataDescription" // where a profile is marked as the default
	profilePrefix   = profileType + ":"
	presetProfile   = "Default"
)

// managedOf reads managed settings. An object that mentions neither says nothing, and gives nil.
func managedOf(raw json.RawMessage) (*Managed, error) {
	var keys struct{ AutoStart, AutoRestart json.RawMessage }
	if err := json.Unmarshal(raw, &keys); err != nil || !present(keys.AutoStart) && !present(keys.AutoRestart) {
		return nil, err
	}
	var managed Managed
	return &managed, json.Unmarshal(raw, &managed)
}

// selfStart follows a process to the managed settings that govern it. Nothing is
// cached, since editing a profile is one of the ways to open a gate.
func (c *Client) selfStart(ctx context.Context, d Definition) (*SelfStart, error) {
	managed, name := d.Managed, ""
	if managed == nil {
		var err error
		if name = strings.TrimPrefix(d.Profile, profilePrefix); name == "" {
			if name, err = c.defaultProfile(ctx); err != nil {
				return nil, fmt.Errorf("find the default profile: %w", err)
			}
		}
		if managed, err = c.profile(ctx, name); err != nil {
			return nil, fmt.Errorf("read profile %q: %w", name, err)
		}
	}
	return &SelfStart{AutoStart: managed.AutoStart.Enabled, AutoRestart: managed.AutoRestart.Enabled, Profile: name}, nil
}

func (c *Client) profile(ctx context.Context, name string) (*Managed, error) {
	raw, err := fetchValue[json.RawMessage](ctx, c, profileType, profilePrefix+name)
	if err != nil {
		return nil, err
	}
	managed, err := managedOf(raw)
	if err != nil || managed == nil {
		return nil, fmt.Errorf("%w: it says nothing clear about autostart and autorestart", ErrBadReply)
	}
	return managed, nil
}

func (c *Client) defaultProfile(ctx context.Context) (string, error) {
	described, err := fetchValue[collection](ctx, c, descriptionType, "")
	if err != nil && !errors.Is(err, ErrNotFound) {
		return "", err
	}
	for _, value := range described.names() {
		name, isProfile := strings.CutPrefix(value, profilePrefix)
		if !isProfile {
			continue
		}
		description, err := fetchValue[struct{ IsDefault bool }](ctx, c, descriptionType, value)
		if err != nil || description.IsDefault {
			return name, err
		}
	}
	return presetProfile, nil
}

// fetchValue reads a configuration value, or with no name the list of a type's values.
func fetchValue[T any](ctx context.Context, c *Client, valueType, name string) (T, error) {
	path := strings.TrimSuffix("/config/types/"+valueType+"/values/"+url.PathEscape(name), "/")
	return fetchWithFullPrefix[T](ctx, c, request{permission: "profiles", path: path})
}
