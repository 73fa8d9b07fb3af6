# The Oracle driver needs cgo and glibc, which rules out Alpine and scratch.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=1 go build -trimpath -ldflags "-s -w -X github.com/ebrgate/ebrgate/bridge/cli.release=$VERSION" -o ebrgate ./cmd/ebrgate

FROM oraclelinux:9
RUN dnf -y install oracle-instantclient-release-23ai-el9 \
 && dnf -y install oracle-instantclient-basic \
 && dnf clean all \
 && groupadd --gid 10001 ebrgate \
 && useradd --uid 10001 --gid ebrgate --home-dir /var/lib/ebrgate --create-home --shell /sbin/nologin ebrgate
COPY --from=build /src/ebrgate /usr/local/bin/ebrgate
USER 10001:10001
WORKDIR /var/lib/ebrgate
ENV EBRGATE_DATA_DIR=/var/lib/ebrgate
ENTRYPOINT ["ebrgate"]
CMD ["--help"]
