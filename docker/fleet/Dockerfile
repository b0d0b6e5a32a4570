# Built from the package's root, which may be a checkout that has been built, or an installed copy.
ARG BASE=node:22-bookworm
FROM ${BASE}
WORKDIR /opt/perfmine
COPY package.json package-lock.jso[n] ./
RUN npm pkg delete scripts.prepare && npm install --omit=dev --no-audit --no-fund
COPY dist dist
COPY data data
COPY docker docker
COPY pipelines pipelines
COPY prompts prompts
WORKDIR /work
ENTRYPOINT ["node", "/opt/perfmine/dist/cli/main.js"]
