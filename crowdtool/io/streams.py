"""Live cameras as RGB frames."""

SCHEMES = "rtsp", "rtsps", "rtmp", "http", "https", "udp", "srt"
