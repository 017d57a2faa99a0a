DIST      ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: dist test-dist

# The binaries in bin/ write the shell completions.
dist: build
	deploy/package/dist.sh "$(DIST)" "$(VERSION)" "$(LDFLAGS)" $(PLATFORMS)

# Installs this platform's packages and runs the demo on each. Validates compose, the units and the manifests.
test-dist:
	go test -count=1 -timeout $(TEST_TIMEOUT) -tags dist ./deploy/package $(ARGS)
