services:
  tribunal:
    image: coworld-tribunal:latest
    platform: linux/amd64
    build:
      context: ../../..
