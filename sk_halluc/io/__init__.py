"""Files: pictures, video, landmark tables and atomic writes. Import the module that you need."""
