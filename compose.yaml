# PostgreSQL, the server and three workers. This file has not been run.
#
# ./jobs holds tools.py, agent_data/config.yaml, .env with the webhooks' secrets, the runbooks and the watched folders.
#
#   export POSTGRES_PASSWORD=... AGENT_API_TOKEN=... OPENAI_API_KEY=...
#   docker compose run --rm worker teach skills --tools tools.py
#   docker compose up --detach
#   docker compose run --rm worker batch goals.csv -o results.jsonl --tools tools.py
services:
  postgres:
    image: pgvector/pgvector:pg18
    command: postgres -c max_connections=300
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username postgres
      interval: 2s
      retries: 30

  worker: &worker
    build:
      dockerfile_inline: |
        FROM python:3.11-slim
        # The local model needs OpenMP.
        RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists
        COPY pyproject.toml constraints.txt README.md LICENSE /source/
        COPY src /source/src
        RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[all]"
        ENTRYPOINT ["pengenuity"]
    command: worker --tools tools.py
    init: true
    restart: unless-stopped
    stop_grace_period: 150s  # a tool call may take 120
    working_dir: /jobs
    environment:
      AGENT_DATABASE_URL: postgresql://postgres@postgres/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?}  # apart from the URL, where @ and % would need escaping
      AGENT_API_TOKEN: ${AGENT_API_TOKEN:?}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_API_MODEL: ${OPENAI_API_MODEL:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    volumes:
      - ./jobs:/jobs
      - models:/root/.cache
    depends_on:
      postgres:
        condition: service_healthy
    deploy:
      replicas: 3

  server:
    <<: *worker
    command: serve --host 0.0.0.0 --tools tools.py
    ports:
      - 127.0.0.1:8765:8765
    healthcheck:
      test: python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz')"
      start_period: 60s
    deploy:
      replicas: 1

volumes:
  postgres:
  models:
