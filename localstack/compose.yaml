# LocalStack and a database to deploy the stack against. docs/aws.md has the commands.
services:
  localstack:
    image: localstack/localstack
    ports: ["127.0.0.1:4566:4566"]
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?LocalStack needs an account's token}
      DISABLE_EVENTS: "1"
    volumes:
      # It runs each function in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
  postgres:
    image: postgres:17
    ports: ["127.0.0.1:5432:5432"]
    environment:
      POSTGRES_PASSWORD: postgres
