"""A climb's chat threads and messages. The replies are written in `autolab.research.chat`."""
