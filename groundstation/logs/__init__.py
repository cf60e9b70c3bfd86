"""Flight logs. `recorder.Recorder` writes them, and `reader.FlightLog` reads them."""
