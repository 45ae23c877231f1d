FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /tideway .

# Tasks run in this image too: add the tools that yours need.
FROM debian:12.11-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tideway \
    && install -d -o tideway /data
COPY --from=build /tideway /usr/local/bin/tideway
USER tideway
ENV TIDEWAY_DATA=/data TIDEWAY_LISTEN=0.0.0.0:7878
VOLUME /data
EXPOSE 7878
# A worker has no port, and is healthy while it can reach its server.
HEALTHCHECK --start-period=2m CMD curl -fsS "${TIDEWAY_SERVER:-http://127.0.0.1:${TIDEWAY_LISTEN##*:}}/readyz" || exit 1
# tini reaps the processes that tasks leave behind.
ENTRYPOINT ["tini", "--", "tideway"]
CMD ["serve"]
