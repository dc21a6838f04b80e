1;

# Overwrites the file in place, as a linker may.
function install (build)
  clear relay;
  system (sprintf ("cat %s.oct > relay.oct", build));
  rehash ();
end

function use_first ()
  relay ("pi");
end

function use_second ()
  relay ("pi");
end

install ("first");
use_first ();
install ("second");
use_second ();
