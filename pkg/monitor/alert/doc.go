// Package alert judges rules about a job, and tells a webhook or a mail server when one fires and when it clears.
//
// Every process judges the whole job, so that one can report another's death, and yet each
// notice should go out once. Among the processes with the same settings, the one that has run
// longest sends, and the others hold a notice until it has had the time to. There are two
// exceptions: a process that ends sends the alerts about its own end, and the process that
// replaces a failed one sends that the failure has cleared.
package alert
