"""Pictures that come one after another: from a video, a PDF or a camera."""
