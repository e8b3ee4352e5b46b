"""Live video: reading and writing pipes, cameras and streams, each on a thread of its own."""
