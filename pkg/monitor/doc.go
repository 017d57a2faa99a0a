// Package monitor shows a job to its operators: a live page, metrics, health checks and alerts.
// It knows only the reports of package status, so it cannot show row data or a password.
//
// Start reads the reports every few seconds. Package stage sums them up, alert
// judges the sums, and page draws both.
package monitor
