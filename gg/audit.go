package gg

import (
	"context"
	"fmt"
	"net/url"
	"slices"
)

// A Role is what a GoldenGate user may do.
type Role string

// The roles, each of which includes those before it.
const (
	RoleUser          Role = "User"          // reads
	RoleOperator      Role = "Operator"      // starts and stops
	RoleAdministrator Role = "Administrator" // creates and deletes
	RoleSecurity      Role = "Security"
)

var roles = []Role{RoleUser, RoleOperator, RoleAdministrator, RoleSecurity}

// Includes reports whether the role may do all that another may.
func (r Role) Includes(other Role) bool { return slices.Index(roles, r) >= slices.Index(roles, other) }

// Role reads the role of the client's own user, or gives [ErrUnsupported].
func (c *Client) Role(ctx context.Context) (Role, error) {
	user, err := fetchWithFullPrefix[struct{ Role Role }](ctx, c, request{permission: "identity", path: "/currentuser"})
	if err == nil && !slices.Contains(roles, user.Role) {
		err = fmt.Errorf("%w: role %.20q", ErrBadReply, user.Role)
	}
	return user.Role, unsupported(err, "the user's role")
}

// A Task is a command that the deployment runs on a schedule.
type Task struct {
	Name    string
	Enabled bool
	Command string // such as "purge" or "start"

	Process string // that it starts, stops or kills; may hold the wildcard *

	Trails         []Trail // that it purges; names may hold the wildcard *
	UseCheckpoints *bool   // whether a purge spares what is still to be read; nil if the task does not say
}

// Tasks reads the deployment's scheduled tasks, or gives [ErrUnsupported].
func (c *Client) Tasks(ctx context.Context) ([]Task, error) {
	list, err := fetch[collection](ctx, c, request{permission: "tasks", path: "/tasks"})
	if err != nil {
		return nil, unsupported(err, "its scheduled tasks")
	}
	var tasks []Task
	for _, name := range list.names() {
		wire, err := fetch[struct {
			Enabled *bool
			Command struct {
				Name, ProcessName string
				Trails            []Trail
				UseCheckpoints    *bool
			}
		}](ctx, c, request{permission: "tasks", path: "/tasks/" + url.PathEscape(name)})
		if err != nil {
			return nil, unsupported(err, "its scheduled tasks")
		}
		task := Task{
			Name: name, Enabled: wire.Enabled == nil || *wire.Enabled,
			Command: wire.Command.Name, Process: wire.Command.ProcessName, UseCheckpoints: wire.Command.UseCheckpoints,
		}
		for _, t := range wire.Command.Trails {
			task.Trails = append(task.Trails, trailOf(t.Name, t.Path))
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}
