# From the repository's root: docker build --file deploy/Dockerfile --tag memwarden .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin memwarden

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/memwarden /usr/local/bin/
USER 65534:65534
EXPOSE 7411
ENTRYPOINT ["memwarden"]
