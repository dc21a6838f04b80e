1;

function result = ship ()
  result = javaMethod ("unload", "Harbour", 20000);  # calls Java
end

javaaddpath (pwd ());
disp (ship ());
