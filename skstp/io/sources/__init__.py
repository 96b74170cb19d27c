"""Where frames come from: arrays, images and video files. `skstp.io.video` puts one handle on them all."""
