# One image for the demo's API, worker and seed programs; the command picks one.
FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The package's `prepare` script needs sources that are not here yet.
RUN npm ci --ignore-scripts
COPY . .
RUN npx nest build api && npx nest build worker && npx nest build seed
RUN node deploy/runtime-dependencies.js && npm prune --ignore-scripts --omit=optional

FROM node:22-slim
ENV NODE_ENV=production LISTEN_HOST=0.0.0.0
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/build/nest build/nest
# The image's `node` user, as a number so that Kubernetes can tell that it is not root.
USER 1000
EXPOSE 3000 9464 9465
CMD ["node", "build/nest/apps/api/src/main.js"]
