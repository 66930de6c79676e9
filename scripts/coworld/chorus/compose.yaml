services:
  chorus:
    image: coworld-chorus:latest
    platform: linux/amd64
    build:
      context: ../../..
