# The image holds the program, a model and their licences, and needs no network, home folder or writable disk.
#
#   docker build -t sentiglot .
#   docker run --read-only -e SENTIGLOT_API_KEY=secret -p 8080:8080 sentiglot

FROM golang:1.27 AS build
# A ready model, a hub name, or the path of a model file in this folder.
ARG MODEL=small
WORKDIR /src
COPY . .
RUN mkdir -p /image && CGO_ENABLED=0 go build -o /image/sentiglot ./cmd/sentiglot
RUN /image/sentiglot model export "$MODEL" --format standalone -o /image/model && chmod a+r /image/model
RUN mkdir /image/licences && cp --parents LICENSE models/*/NOTICE internal/encoder/laser/NOTICE internal/encoder/laser/LGPL-2.1 /image/licences

FROM scratch
COPY --from=build /image /
USER 65534:65534
EXPOSE 8080
ENTRYPOINT ["/sentiglot", "serve", "--model", "/model", "--addr", ":8080"]
