# This image has not been built. From the root of the checkout:
#
#   ./dev package
#   docker build -f deploy/Dockerfile -t foveal dist
#   docker run -p 127.0.0.1:8000:8000 -v "$PWD/examples/inspection:/models:ro" foveal /models/recipe.toml

FROM debian:12-slim AS unpacked
ADD foveal-*-linux-*.tar.gz /unpacked/
RUN mv /unpacked/foveal-* /opt/foveal

FROM debian:12-slim
# For the labels in drawings; the second font has Chinese, Japanese and Korean. The libraries are
# a station's, and FFmpeg's.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fontconfig fonts-dejavu-core fonts-wqy-microhei \
       libsqlite3-0 libmodbus5 libmosquitto1 libaravis-0.8-0 libavformat59 libswscale6 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=unpacked /opt/foveal /opt/foveal
USER 65532:65532
# That user has no home to keep compiled models and kernels in.
ENV FOVEAL_CACHE=/var/tmp/foveal
EXPOSE 8000
ENTRYPOINT ["/opt/foveal/bin/foveal", "serve", "--host", "0.0.0.0"]
