# PostgreSQL and three workers. This file has not been run.
#
#   POSTGRES_PASSWORD=... OPENAI_API_KEY=... docker compose up --detach
#   docker compose run --rm worker batch goals.csv -o results.jsonl --tools tools.py    # files in ./jobs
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

  worker:
    build:
      dockerfile_inline: |
        FROM python:3.11-slim
        # The local model needs OpenMP.
        RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists
        COPY pyproject.toml constraints.txt README.md LICENSE /source/
        COPY src /source/src
        RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[all]"
        ENTRYPOINT ["pengenuity"]
    command: worker
    working_dir: /jobs
    environment:
      AGENT_DATABASE_URL: postgresql://postgres@postgres/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?}  # apart from the URL, where @ and % would need escaping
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

volumes:
  postgres:
  models:
