# docker build --build-arg VERSION=v1.2.3 -t tarski .    See docs/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION COMMIT
RUN stamp=github.com/tarski/tarski/internal/version && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X $stamp.release=$VERSION -X $stamp.commit=$COMMIT" -o /out/tarski ./cmd/tarski && \
    mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/tarski /usr/local/bin/tarski
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build --chown=65532:65532 /out/empty /app
USER 65532:65532
ENV PATH=/usr/local/bin TARSKI_STORE=/data/store.db
WORKDIR /app
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["tarski"]
CMD ["serve", "--listen", "0.0.0.0:8787"]
