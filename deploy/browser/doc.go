// Package browser drives headless Chromium for tests.
package browser
