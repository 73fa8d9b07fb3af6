// Package rules finds the configuration that would leak or lose an installer's
// changes. It does no I/O: the check command, the live audit and the actuator
// all bring it what they have read, and so apply the same rules.
package rules
