package actuator

import (
	"reflect"
	"sync"

	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/gg"
)

// appRules keeps each app Replicat as it was last parsed. It names the tables of all gates, and every hold needs it.
type appRules struct {
	mu     sync.Mutex
	byName map[string]parsedApp
}

type parsedApp struct {
	from gg.Definition
	rules.AppReplicat
}

// of parses a definition unless that has been done. A nil cache keeps nothing.
func (c *appRules) of(def gg.Definition) rules.AppReplicat {
	if c == nil {
		return rules.ReadAppReplicat(def)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !reflect.DeepEqual(c.byName[def.Name].from, def) {
		c.byName[def.Name] = parsedApp{def, rules.ReadAppReplicat(def)}
	}
	return c.byName[def.Name].AppReplicat
}
