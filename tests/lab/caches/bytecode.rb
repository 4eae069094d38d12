# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# Keep the bytecode of the agent's thousand files, in the sandbox's own /run.

class RubyVM::InstructionSequence
  def self.load_iseq(path)
    kept = "/run/lab-ruby#{path.tr('/', '%')}"
    return load_from_binary(File.binread(kept)) if File.exist?(kept)

    compile_file(path).tap do |code|
      File.binwrite("#{kept}.#{Process.pid}", code.to_binary)
      File.rename("#{kept}.#{Process.pid}", kept)
    end
  rescue SyntaxError, StandardError
    nil
  end
end
