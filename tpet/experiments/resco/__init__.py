"""The RESCO benchmark of Ault and Sharon, run again on the SUMO that TPET uses."""
