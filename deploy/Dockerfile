# One image holds both services. From the top of the repository: docker build -f deploy/Dockerfile -t millrace .
FROM --platform=$BUILDPLATFORM golang:1.26.7-alpine3.24 AS build
# go.mod names the exact release of Go.
ENV GOTOOLCHAIN=auto CGO_ENABLED=0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/millrace-cdc/millrace/pkg/service.Version=$VERSION" -o /out/ ./capture ./apply

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/bin/
ENV PATH=/usr/bin
USER 65532:65532
CMD ["capture", "--help"]
