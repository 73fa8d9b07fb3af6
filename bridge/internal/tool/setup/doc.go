// Package setup creates what a site's gates need, and nothing that is already there.
//
// [NewPlan] turns the settings into processes and parameter files. [Run] surveys
// the deployments, works out the steps that are missing, and takes them. It keeps
// no state, so after a crash it is simply run again.
package setup
